package dev.neap;

/**
 * Whether a database takes part in replication. One that does opens as a backup, until it is
 * {@linkplain Database#promote() promoted}.
 */
public enum Replication {
  /** It stands alone. */
  OFF,

  /** On a primary, a write returns and is read only once it has been confirmed. */
  SYNC,

  /** A primary does not wait for its backups, so a failover may lose its last writes. */
  ASYNC
}
