package dev.neap;

/**
 * The rough size of a range.
 *
 * @param keys the number of keys
 * @param bytes the length of those keys and their values together
 */
public record Estimate(long keys, long bytes) {}
