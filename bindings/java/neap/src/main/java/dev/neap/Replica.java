package dev.neap;

/**
 * Where a database stands in replication.
 *
 * @param role what it is now
 * @param database what all replicas of one database have in common; any 64 bits
 * @param node what tells it from the other replicas; any 64 bits
 * @param epoch the latest that it has led or followed, or 0
 * @param hasLed whether it was the primary of that epoch
 * @param sequence the last commit in its log
 * @param confirmed the last commit that its readers see
 */
public record Replica(
    Role role,
    long database,
    long node,
    long epoch,
    boolean hasLed,
    long sequence,
    long confirmed) {
  /** What a database is to the others. */
  public enum Role {
    /** It was opened without {@link Replication}, or read-only. */
    ALONE,

    /** It takes writes, and ships them. */
    PRIMARY,

    /** It takes only what a primary ships. */
    BACKUP
  }

  static Replica fetch(Call call) {
    Memory out = call.allocate(Abi.REPLICA_SIZE);
    Jni.replicaState(call.handle(), out.address());
    var fields = out.buffer();
    return new Replica(
        switch (fields.getInt(0)) {
          case Abi.ROLE_PRIMARY -> Role.PRIMARY;
          case Abi.ROLE_BACKUP -> Role.BACKUP;
          default -> Role.ALONE;
        },
        fields.getLong(Abi.REPLICA_DATABASE),
        fields.getLong(Abi.REPLICA_NODE),
        fields.getLong(Abi.REPLICA_EPOCH),
        (fields.getInt(Abi.REPLICA_FLAGS) & Abi.REPLICA_HAS_LED) != 0,
        fields.getLong(Abi.REPLICA_SEQUENCE),
        fields.getLong(Abi.REPLICA_CONFIRMED));
  }
}
