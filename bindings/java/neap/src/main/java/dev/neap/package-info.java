/**
 * Neap, an embedded, ordered key-value engine.
 *
 * <pre>{@code
 * try (Database db = Database.open(Path.of("hello.db"))) {
 *   Space users = db.space("users");
 *   users.put(key, value);
 *   byte[] found = users.get(key);
 * }
 * }</pre>
 *
 * <p>These rules hold throughout:
 *
 * <ul>
 *   <li>Keys are ordered as unsigned bytes. No argument is kept after its call returns.
 *   <li>A {@link java.nio.ByteBuffer}, heap or direct, stands for its remaining bytes. Reading from
 *       one leaves its position alone; writing to one advances it.
 *   <li>Every failure is an unchecked {@link dev.neap.NeapException}, except that a null argument
 *       is a {@link NullPointerException} unless the method says what it means. A call that can be
 *       interrupted throws {@link InterruptedException}.
 *   <li>{@code close} may be repeated, and may race any call. A call that comes too late throws
 *       {@link dev.neap.ClosedException}. What is never closed is released after it is collected.
 *   <li>Threads may share any object but a {@link dev.neap.Scan}. Calls on one batch, cursor,
 *       transaction, feed or shipper take turns.
 *   <li>A callback may read. Writing, syncing, closing the database and the calls of replication
 *       are refused there, except in a {@link dev.neap.ProgressListener}.
 * </ul>
 */
package dev.neap;
