package dev.neap;

/**
 * Works out a {@link MergeOp#CUSTOM} merge.
 *
 * <p>It runs on the thread that commits, holds up all other writers, and may run more than once for
 * one merge, so it should be quick and have no effects. If it throws, the whole commit is refused
 * with a {@link CallbackException}.
 */
@FunctionalInterface
public interface MergeOperator {
  /** Returns the key's new value, never null. {@code value} is null if the key is absent. */
  byte[] merge(byte[] key, byte[] value, byte[] operand);
}
