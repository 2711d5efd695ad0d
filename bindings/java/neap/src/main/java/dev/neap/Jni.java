package dev.neap;

import java.nio.ByteBuffer;

/**
 * The C API, nearly call for call.
 *
 * <p>Bytes cross as an address and a length in native memory, so a call makes no JNI call of its
 * own and never holds up the collector. A failure is thrown. A method that fills a buffer returns
 * the length of its answer, which exceeds the capacity if it did not fit. One that makes a handle
 * returns 0 for "not found".
 */
final class Jni {
  static {
    NativeLibrary.load();
    NativeLibrary.checkVersion(Text.at(version()));
  }

  private Jni() {}

  /** Called by the glue. */
  private static void fail(int status, long message) {
    throw NeapException.of(status, Text.at(message));
  }

  // memory.c
  static native long allocate(int size);

  static native void free(long address);

  static native ByteBuffer wrap(long address, int size);

  static native long addressOf(ByteBuffer direct);

  static native byte[] copy(long address, int len);

  static native byte[] copyString(long address);

  // database.c
  static native long version();

  static native long statusName(int status);

  static native long resourcesNew(long memoryBudgetBytes);

  static native void resourcesFree(long resources);

  static native long open(long path, long options, long resources, long eventContext);

  static native void sync(long db);

  static native void checkpoint(long db);

  static native void settle(long db);

  static native void reclaim(long db);

  static native int metrics(long db, long buffer, int capacity);

  static native long samplesTake(long db);

  static native boolean samplesGet(long samples, int index, long sample);

  static native void samplesFree(long samples);

  static native void dbUsage(long db, long usage);

  static native void close(long db);

  static native void dbFree(long db);

  static native long snapshotOpen(long db);

  static native long snapshotSequence(long snapshot);

  static native long snapshotSpace(long snapshot, long space);

  static native void snapshotFree(long snapshot);

  // space.c
  static native long spaceOpen(long db, long name, long options);

  static native long spaceName(long space);

  static native int spaceOptions(long space, long buffer, int capacity);

  static native int spaceList(long db, long buffer, int capacity);

  static native void spaceUsage(long space, long usage);

  static native void spaceClear(long space);

  static native boolean spaceDrop(long db, long name);

  static native void spaceFree(long space);

  static native void put(
      long space, long key, int keyLen, long value, int valueLen, int expiryKind, long expiryMs);

  static native void delete(long space, long key, int keyLen);

  static native void deleteRange(
      long space, long lower, int lowerLen, long upper, int upperLen, int flags);

  static native boolean compareAndSwap(
      long space, long key, int keyLen, long expected, int expectedLen, long value, int valueLen);

  static native void merge(long space, long key, int keyLen, int op, long operand, int operandLen);

  static native byte[] mergeAndGet(
      long space, long key, int keyLen, int op, long operand, int operandLen);

  // read.c
  static native int get(long space, long key, int keyLen, long buffer, int capacity);

  static native boolean exists(long space, long key, int keyLen);

  static native int valueLen(long space, long key, int keyLen);

  static native int getPart(
      long space, long key, int keyLen, long offset, long buffer, int capacity);

  static native int getMany(long space, long keys, int count, long buffer, int capacity, long lens);

  static native long getPinned(long space, long key, int keyLen, long value);

  static native void pinnedFree(long pinned);

  static native boolean getExpiry(long space, long key, int keyLen, long expiry);

  static native void getExpiryMany(long space, long keys, int count, long expiries);

  static native void estimate(
      long space, long lower, int lowerLen, long upper, int upperLen, long keysAndBytes);

  // iter.c
  static native long iterOpen(
      long space, long lower, int lowerLen, long upper, int upperLen, int flags);

  static native long iterOpenPrefix(long space, long prefix, int prefixLen, int flags);

  static native boolean iterStep(long iter, boolean back, long keyAndValue);

  static native boolean iterSeek(
      long iter, boolean back, long target, int targetLen, long keyAndValue);

  static native int iterNextMany(long iter, long buffer, int capacity, long lens, int maxCount);

  static native void iterFree(long iter);

  // batch.c
  static native long batchNew();

  static native void batchPut(
      long batch,
      long space,
      long key,
      int keyLen,
      long value,
      int valueLen,
      int expiryKind,
      long expiryMs);

  static native void batchMerge(
      long batch, long space, long key, int keyLen, int op, long operand, int operandLen);

  static native void batchDelete(long batch, long space, long key, int keyLen);

  static native void batchDeleteRange(
      long batch, long space, long lower, int lowerLen, long upper, int upperLen, int flags);

  static native void batchRequire(
      long batch, long space, long key, int keyLen, long value, int valueLen);

  static native void batchAddChanges(
      long batch, long space, long bytes, int bytesLen, long changes, int count);

  static native int batchCount(long batch);

  static native long batchSizeBytes(long batch);

  static native void batchChanges(long batch, long changes, int capacity);

  static native void batchClear(long batch);

  static native void batchFree(long batch);

  static native long commit(long db, long batch, int flags);

  // transaction.c
  static native long transactionBegin(long db);

  static native int transactionGet(
      long transaction, long space, long key, int keyLen, long buffer, int capacity);

  static native int transactionGetMany(
      long transaction, long space, long keys, int count, long buffer, int capacity, long lens);

  static native void transactionPut(
      long transaction,
      long space,
      long key,
      int keyLen,
      long value,
      int valueLen,
      int expiryKind,
      long expiryMs);

  static native void transactionDelete(long transaction, long space, long key, int keyLen);

  static native void transactionAddChanges(
      long transaction, long space, long bytes, int bytesLen, long changes, int count);

  static native long transactionCommit(long transaction, int flags);

  static native void transactionFree(long transaction);

  // feed.c
  static native long feedOpen(long db, long sequence);

  static native long consumerOpen(long db, long name);

  static native int feedRead(
      long feed, long timeoutMs, long buffer, int capacity, long entries, int maxCount);

  static native long feedPosition(long feed);

  static native boolean feedAcknowledge(long feed, long sequence);

  static native void feedFree(long feed);

  static native int consumerList(long db, long buffer, int capacity, long positions);

  static native boolean consumerRemove(long db, long name);

  // replica.c
  static native void replicaState(long db, long replica);

  static native long replicaPromote(long db, long epoch);

  static native void replicaDemote(long db);

  static native int replicaPosition(long db, long buffer, int capacity);

  static native long replicaApply(long db, long shipments, int shipmentsLen);

  static native void replicaConfirm(long db, long epoch, long sequence);

  static native long shipperOpen(long db, long position, int positionLen);

  static native boolean shipperRead(long shipper, long timeoutMs, long shipment);

  static native long shipperPosition(long shipper);

  static native void shipperFree(long shipper);

  // table.c
  static native long tableOpen(long db, long name, long definition);

  static native int tableDefinition(long table, long buffer, int capacity);

  static native long tableCount(long table, long index);

  static native int tableList(long db, long buffer, int capacity);

  static native boolean tableDrop(long db, long name);

  static native void tableFree(long table);

  static native byte[] tableUpsert(long table, boolean many, long json, int jsonLen);

  static native byte[] tableRow(
      long table, boolean deletes, long hash, int hashLen, long sort, int sortLen);

  static native byte[] tableScan(
      long table,
      long index,
      long hash,
      int hashLen,
      long start,
      int startLen,
      int limit,
      int flags);

  static native long tableSubscribe(long table, long name);

  static native byte[] tableExpired(long table, long after, int limit, long timeoutMs);

  static native boolean tableAcknowledge(long table, long name, long id);

  static native boolean tableUnsubscribe(long table, long name);

  static native int tableSubscribers(long table, long buffer, int capacity, long positions);

  static native void tableExpire(long table);

  // maintenance.c
  static native void verify(long db, long context);

  static native long backup(long db, long path, int flags, long context);

  static native long repair(long path, long destination, long context);

  static native boolean reportFinding(long report, int index, long finding);

  static native void reportFree(long report);

  // callback.c
  static native long contextNew(Callback callback);

  static native void contextFree(long context);

  static native void setMergeOperator(long space, long context);

  static native void mergeResultAppend(long result, byte[] bytes);

  static native void setFilter(long space, long context);

  static native void removeFilter(long space);

  static native byte[] candidateValue(long candidate);
}
