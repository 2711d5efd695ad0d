package dev.neap;

import java.util.List;
import java.util.Optional;

/**
 * Some rows of a table, as they were at one moment.
 *
 * @param documents their JSON
 * @param next the query for the rows that follow, unless these are the last
 */
public record Page(List<String> documents, Optional<Query> next) {}
