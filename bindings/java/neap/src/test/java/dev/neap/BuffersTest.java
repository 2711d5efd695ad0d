package dev.neap;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BuffersTest extends Fixture {
  private static final List<IntFunction<ByteBuffer>> ALLOCATORS =
      List.of(ByteBuffer::allocate, ByteBuffer::allocateDirect);

  /** A buffer whose bytes start at neither its position 0 nor its memory's start. */
  private static ByteBuffer window(IntFunction<ByteBuffer> allocator, byte[] bytes) {
    ByteBuffer slice = allocator.apply(bytes.length + 16).position(3).slice();
    return slice.put(5, bytes).position(5).limit(5 + bytes.length);
  }

  // As when another thread moves a buffer after its length has been read.
  @ParameterizedTest
  @ValueSource(ints = {8, 5000, 100_000})
  void aBufferThatHasShrunkIsNotPassed(int length) {
    for (IntFunction<ByteBuffer> allocator : ALLOCATORS) {
      ByteBuffer shrunk = allocator.apply(length).position(1);
      try (Call call = SharedHandle.NULL.enter()) {
        assertThrows(IndexOutOfBoundsException.class, () -> call.pass(shrunk, length));
      }
    }
  }

  // Each side of every size at which bytes take another way across.
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 4096, 4097, 32765, 32766, 65528, 65529, 262144, 262145, 3_000_000})
  void valuesCrossInEveryKindOfBuffer(int length) {
    byte[] bytes = noise(length);
    for (IntFunction<ByteBuffer> allocator : ALLOCATORS) {
      ByteBuffer key = window(allocator, KEY).asReadOnlyBuffer();
      ByteBuffer value = window(allocator, bytes).asReadOnlyBuffer();
      space.put(key, value);
      assertArrayEquals(bytes, space.get(KEY));

      ByteBuffer target = window(allocator, new byte[length]);
      assertEquals(length, space.get(key, target));
      assertFalse(target.hasRemaining());
      assertEquals(value, target.position(5));

      space.delete(key);
      assertFalse(space.contains(key));
      assertEquals(-1, space.get(key, target));

      try (Transaction transaction = db.begin()) {
        transaction.delete(space, key);
        transaction.put(space, key, value);
        assertArrayEquals(bytes, transaction.get(space, key));
        transaction.commit();
      }
      assertArrayEquals(bytes, space.get(key));
      assertEquals(List.of(5, 5), List.of(key.position(), value.position()));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 300_000})
  void aTargetThatIsTooSmallIsLeftAlone(int length) {
    space.put(KEY, noise(length));
    byte[] target = new byte[length - 1];
    var failure = assertThrows(BufferTooSmallException.class, () -> space.get(KEY, target));
    assertEquals(length, failure.requiredBytes());
    assertArrayEquals(new byte[length - 1], target);
    ByteBuffer readOnly = ByteBuffer.allocateDirect(length).asReadOnlyBuffer();
    assertThrows(ReadOnlyBufferException.class, () -> space.get(ByteBuffer.wrap(KEY), readOnly));
  }

  @Test
  void manyValuesComeBackAcrossSeveralCrossings() {
    List<Entry> entries = fill(IntStream.of(0, 200_000, 100_000, 700_000, 1, 3_000_000, 2));
    var keys = new ArrayList<>(Collections.nCopies(20_000, KEY));
    var expected = new ArrayList<>(Collections.<byte[]>nCopies(keys.size(), null));
    for (Entry entry : entries) {
      keys.add(entry.key());
      expected.add(entry.value());
    }
    assertArrayEquals(expected.toArray(), space.getAll(keys).toArray());
    assertArrayEquals(expected.toArray(), db.transact(t -> t.getAll(space, keys)).toArray());
    assertEquals(keys.size(), space.expiries(keys).size());
  }

  @Test
  void severalCrossingsStillReadAtOneMoment() throws Exception {
    List<byte[]> keys = List.of(key(0), key(1));
    Future<?> writer =
        start(() -> {
          for (int round = 0; round < 200; round++) {
            try (Batch batch = new Batch()) {
              for (byte[] key : keys) {
                batch.put(space, key, new byte[200_000 + round]);
              }
              db.commit(batch);
            }
          }
          return null;
        });
    while (!writer.isDone()) {
      List<byte[]> values = space.getAll(keys);
      assertArrayEquals(values.get(0), values.get(1));
    }
    writer.get();
  }

  @Test
  void aPinnedValueOutlivesItsDatabaseAndItsOwnCloseDuringARead() {
    byte[] value = noise(100_000);
    space.put(KEY, value);
    PinnedValue pinned = space.pin(KEY);
    db.close();
    assertArrayEquals(
        value,
        pinned.read(lent -> {
          pinned.close();
          assertTrue(lent.isReadOnly());
          return remaining(lent);
        }));
    assertThrows(ClosedException.class, pinned::toByteArray);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100_000})
  void aBufferThatIsKeptAfterAReadThrows(int length) {
    space.put(KEY, noise(length));
    List<ByteBuffer> kept = new ArrayList<>();
    try (PinnedValue pinned = space.pin(KEY)) {
      pinned.read(lent -> Collections.addAll(kept, lent, lent.slice(), lent.duplicate()));
      assertThrows(
          ArithmeticException.class,
          () ->
              pinned.read(lent -> {
                kept.add(lent);
                throw new ArithmeticException();
              }));
    }
    for (ByteBuffer buffer : kept) {
      assertThrows(IllegalStateException.class, buffer::get);
      assertThrows(IllegalStateException.class, () -> space.put(ByteBuffer.wrap(KEY), buffer));
    }
  }

  @Test
  void aLentBufferServesItsOwnThreadAlone() {
    byte[] value = noise(100_000);
    space.put(KEY, value);
    ByteBuffer copy = ByteBuffer.wrap(new byte[] {7});
    try (PinnedValue pinned = space.pin(KEY)) {
      Throwable failure =
          pinned.read(lent -> {
            space.put(copy, lent);
            return CompletableFuture.runAsync(
                    () -> space.put(copy, lent), Thread::startVirtualThread)
                .handle((_, thrown) -> thrown.getCause())
                .join();
          });
      assertInstanceOf(WrongThreadException.class, failure);
    }
    assertArrayEquals(value, space.get(copy.array()));
  }
}
