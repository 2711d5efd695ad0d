package dev.neap.runner;

import dev.neap.Batch;
import dev.neap.Changes;
import dev.neap.Database;
import dev.neap.Durability;
import dev.neap.MergeOp;
import dev.neap.Transaction;
import java.util.List;
import java.util.Map;

final class BatchCommands {
  private BatchCommands() {}

  static void addTo(Map<String, Runner.Command> commands) {
    for (String kind : List.of("batch", "txn")) {
      commands.put(
          kind + "-put",
          (in, out) ->
              in.handle(Changes.class).put(in.space(), in.bytes(), in.bytes(), in.expiry()));
      commands.put(
          kind + "-delete", (in, out) -> in.handle(Changes.class).delete(in.space(), in.bytes()));
    }

    commands.put("batch", (in, out) -> in.define(Batch::new));
    commands.put(
        "batch-delete-range",
        (in, out) -> in.handle(Batch.class).deleteRange(in.space(), in.rangeToDelete()));
    commands.put(
        "batch-merge",
        (in, out) ->
            in.handle(Batch.class)
                .merge(in.space(), in.bytes(), in.constant(MergeOp.class), in.bytes()));
    commands.put(
        "batch-require",
        (in, out) -> in.handle(Batch.class).require(in.space(), in.bytes(), in.bytes()));
    commands.put("batch-size", BatchCommands::size);
    commands.put("batch-changes", (in, out) -> in.handle(Batch.class).changes().forEach(out::add));
    commands.put("batch-clear", (in, out) -> in.handle(Batch.class).clear());
    commands.put("commit", BatchCommands::commitBatch);

    commands.put("begin", (in, out) -> in.define(() -> in.handle(Database.class).begin()));
    commands.put(
        "txn-get", (in, out) -> out.add(in.handle(Transaction.class).get(in.space(), in.bytes())));
    commands.put(
        "txn-get-many",
        (in, out) ->
            in.handle(Transaction.class).getAll(in.space(), in.rest(in::bytes)).forEach(out::add));
    commands.put("txn-commit", BatchCommands::commitTransaction);
  }

  private static void size(Request in, Answer out) {
    Batch batch = in.handle(Batch.class);
    out.add(batch.size()).add(batch.sizeBytes());
  }

  private static void commitBatch(Request in, Answer out) {
    Database db = in.handle(Database.class);
    Batch batch = in.handle(Batch.class);
    out.add(in.hasMore() ? db.commit(batch, in.constant(Durability.class)) : db.commit(batch));
  }

  private static void commitTransaction(Request in, Answer out) {
    Transaction transaction = in.handle(Transaction.class);
    out.add(
        in.hasMore() ? transaction.commit(in.constant(Durability.class)) : transaction.commit());
  }
}
