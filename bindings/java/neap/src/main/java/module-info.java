/** Neap, an embedded, ordered key-value engine. Start at {@link dev.neap.Database}. */
module dev.neap {
  exports dev.neap;
}
