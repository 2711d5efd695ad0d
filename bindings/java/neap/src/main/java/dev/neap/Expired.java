package dev.neap;

/**
 * A row whose time came.
 *
 * @param id rises by one and is never given to another document, so it shows a second delivery
 * @param document the row's last JSON
 */
public record Expired(long id, String document) {}
