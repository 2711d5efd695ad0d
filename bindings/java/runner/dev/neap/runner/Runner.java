package dev.neap.runner;

import dev.neap.Database;
import dev.neap.NeapException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** Runs the commands of the shared suite, which ctest/README.md defines. */
final class Runner {
  interface Command {
    void run(Request request, Answer answer) throws Exception;
  }

  private Runner() {}

  public static void main(String[] args) throws Exception {
    // Loads the library now, since a case may limit the size of files.
    Database.version();

    Map<String, Command> commands = new HashMap<>();
    DatabaseCommands.addTo(commands);
    SpaceCommands.addTo(commands);
    ReadCommands.addTo(commands);
    BatchCommands.addTo(commands);
    FeedCommands.addTo(commands);
    ReplicaCommands.addTo(commands);
    TableCommands.addTo(commands);
    MaintenanceCommands.addTo(commands);

    Map<String, Object> handles = new HashMap<>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      Command command = commands.get(words[0]);
      if (command == null) {
        throw new IOException("unknown command: " + words[0]);
      }
      Answer answer = new Answer("OK");
      try {
        command.run(new Request(words, handles), answer);
      } catch (NeapException e) {
        answer = new Answer(e.status().substring("NEAP_".length())).add(e.getMessage());
      } catch (Refusal e) {
        answer = new Answer(e.getMessage());
      }
      System.out.println(answer);
    }
  }
}
