package dev.neap;

import java.util.function.LongConsumer;

/**
 * Bytes on disk. What a write replaces is found in the background, and counts as live until then.
 * After {@link Database#reclaim} the figures are exact.
 *
 * @param liveBytes current keys and values, with their share of the index and the log's framing
 * @param deadBytes what reclaiming can give back
 * @param heldBytes what is kept only for snapshots, cursors, transactions, pinned values and feeds
 * @param reservedBytes what is set aside for when the disk is full; 0 for a space
 */
public record Usage(long liveBytes, long deadBytes, long heldBytes, long reservedBytes) {
  static Usage fetch(Call call, LongConsumer filler) {
    Memory out = call.allocate(Abi.USAGE_SIZE);
    filler.accept(out.address());
    var fields = out.buffer();
    return new Usage(
        fields.getLong(0),
        fields.getLong(Abi.USAGE_DEAD),
        fields.getLong(Abi.USAGE_HELD),
        fields.getLong(Abi.USAGE_RESERVED));
  }
}
