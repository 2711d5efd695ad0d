package dev.neap;

import java.util.Optional;

/**
 * A row's JSON document before and after an upsert.
 *
 * @param before empty if the row was inserted
 * @param after what the row holds now
 */
public record Upserted(Optional<String> before, String after) {}
