package dev.neap;

/**
 * A change, and its place in the order of commits.
 *
 * @param sequence the number of its commit; numbers rise, with gaps
 * @param change the change
 * @param endsCommit whether it is the last change of its commit
 */
public record FeedEntry(long sequence, Change change, boolean endsCommit) {}
