package dev.neap;

/**
 * One memory budget and one set of background threads, for any number of databases.
 *
 * @see Options#withResources
 */
public final class Resources implements AutoCloseable {
  final SharedHandle handle;

  /** Makes resources for databases that together use at most this much memory. */
  public Resources(long memoryBudgetBytes) {
    if (memoryBudgetBytes < 0) {
      throw new InvalidArgumentException("a memory budget cannot be negative");
    }
    handle =
        new SharedHandle(
            "set of resources", Jni.resourcesNew(memoryBudgetBytes), Jni::resourcesFree, null);
  }

  /** Lets go of the resources. Databases that were opened with them keep them. */
  @Override
  public void close() {
    handle.close();
  }
}
