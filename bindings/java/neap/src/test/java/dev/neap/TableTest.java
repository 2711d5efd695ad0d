package dev.neap;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class TableTest extends Fixture {
  private Table table;

  private static String json(String singleQuoted) {
    return singleQuoted.replace('\'', '"');
  }

  @BeforeEach
  void openTable() {
    table =
        db.table(
            "t", json("{'fields':{'h':'integer','x':'integer'},'hashKey':'h','expireKey':'x'}"));
  }

  @Test
  void anExpiryThatAHandlerFailsOnComesAgain() throws Exception {
    table.upsertMany(json("[{'$set':{'h':1,'x':1}},{'$set':{'h':2,'x':2}}]"));
    var seen = new ArrayList<String>();
    assertThrows(
        IllegalStateException.class,
        () ->
            table.onExpiry(
                "me",
                expired -> {
                  if (!seen.isEmpty()) {
                    throw new IllegalStateException();
                  }
                  seen.add(expired.document());
                }));
    assertThrows(
        InterruptedException.class,
        () ->
            table.onExpiry(
                "me",
                expired -> {
                  seen.add(expired.document());
                  Thread.currentThread().interrupt();
                }));
    assertEquals(List.of(json("{'h':1,'x':1}"), json("{'h':2,'x':2}")), seen);
    assertEquals(List.of(), table.expired(table.subscribe("me"), 9, Duration.ZERO));
  }

  @Test
  void aStreamSpansPages() {
    table.upsertMany(json("[{'$set':{'h':-1}},{'$set':{'h':0}},{'$set':{'h':1}}]"));
    List<String> all = table.stream(Query.all().limit(2).backward()).toList();
    assertEquals(json("{'h':1}{'h':0}{'h':-1}"), String.join("", all));
    assertEquals(Optional.of(json("{'h':0}")), table.get(0L));
    assertThrows(InvalidArgumentException.class, () -> table.get(1.5));
    assertThrows(
        InvalidArgumentException.class, () -> table.upsert(json("{'$set':{'h':2,'t':'\ud800'}}")));
  }
}
