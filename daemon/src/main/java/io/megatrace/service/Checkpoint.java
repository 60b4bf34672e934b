package io.megatrace.service;

import io.megatrace.codec.NewerFormatException;
import io.megatrace.event.Event;
import io.megatrace.event.RankInfo;
import io.megatrace.state.NodeState;
import io.megatrace.state.StateCodec;
import io.megatrace.store.history.EventList;
import io.megatrace.store.history.HistoryWriter;
import io.megatrace.store.logdir.RankFiles;
import io.megatrace.store.ranklog.RankLogWriter;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * A place in one process's queue, with all that was made of the records before it. It is saved in
 * one step, so a new daemon that starts from it neither skips nor repeats an event.
 *
 * @param finished whether nothing more will be read, and only the queue's removal is left
 */
record Checkpoint(byte[] position, boolean finished, List<SavedSeat> seats) {
  private static final int MAGIC = 0x4D544350;
  private static final int VERSION = 1;

  /**
   * One rank's part.
   *
   * @param outputs for each live output, the length of each of its files
   * @param stopped the outputs that have failed
   */
  record SavedSeat(
      NodeState.Rank rank,
      RankFiles.Position files,
      World world,
      Map<String, Map<String, Long>> outputs,
      List<String> stopped) {}

  byte[] encode() throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(MAGIC);
    out.writeInt(VERSION);
    writeBytes(out, position);
    out.writeBoolean(finished);
    List<NodeState.Rank> ranks = seats.stream().map(SavedSeat::rank).toList();
    writeBytes(out, StateCodec.encode(new NodeState("", "", "", 0, 0, false, ranks)));
    for (SavedSeat seat : seats) {
      writeFiles(out, seat.files());
      out.writeLong(seat.world().comm());
      out.writeInt(seat.world().size());
      writeOutputs(out, seat);
    }
    out.writeInt(checksum(bytes.toByteArray(), bytes.size()));
    return bytes.toByteArray();
  }

  static Checkpoint decode(byte[] bytes) throws IOException {
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
    int end = bytes.length - Integer.BYTES;
    if (end < 2 * Integer.BYTES || in.readInt() != MAGIC) {
      throw new IOException("not a checkpoint");
    }
    int version = in.readInt();
    if (version > VERSION) {
      throw new NewerFormatException("checkpoint", version, VERSION);
    }
    if (ByteBuffer.wrap(bytes).getInt(end) != checksum(bytes, end)) {
      throw new IOException("the checkpoint fails its checksum");
    }
    byte[] position = readBytes(in);
    boolean finished = in.readBoolean();
    List<SavedSeat> seats = new ArrayList<>();
    for (NodeState.Rank rank : StateCodec.decode(readBytes(in)).ranks()) {
      seats.add(
          new SavedSeat(
              rank,
              readFiles(in),
              new World(in.readLong(), in.readInt()),
              readOutputs(in),
              readNames(in)));
    }
    return new Checkpoint(position, finished, seats);
  }

  private static void writeFiles(DataOutputStream out, RankFiles.Position files)
      throws IOException {
    out.writeUTF(files.run());
    writeBytes(out, EventList.encode(List.of(files.placedAs())));
    out.writeLong(files.log().length());
    out.writeLong(files.log().saveCount());
    out.writeBoolean(files.log().full());
    out.writeInt(files.history().segment());
    out.writeLong(files.history().length());
    out.writeLong(files.history().events());
    out.writeLong(files.history().operations());
    writeBytes(out, EventList.encode(files.history().context()));
    out.writeInt(files.olderUntil());
  }

  private static RankFiles.Position readFiles(DataInputStream in) throws IOException {
    String run = in.readUTF();
    List<Event> placed = EventList.decode(readBytes(in));
    if (placed.size() != 1 || !(placed.get(0) instanceof RankInfo placedAs)) {
      throw new IOException("the checkpoint names no rank");
    }
    RankLogWriter.Position log =
        new RankLogWriter.Position(in.readLong(), in.readLong(), in.readBoolean());
    HistoryWriter.Position history =
        new HistoryWriter.Position(
            in.readInt(),
            in.readLong(),
            in.readLong(),
            in.readLong(),
            EventList.decode(readBytes(in)));
    return new RankFiles.Position(run, placedAs, log, history, in.readInt());
  }

  private static void writeOutputs(DataOutputStream out, SavedSeat seat) throws IOException {
    out.writeInt(seat.outputs().size());
    for (Map.Entry<String, Map<String, Long>> output : seat.outputs().entrySet()) {
      out.writeUTF(output.getKey());
      out.writeInt(output.getValue().size());
      for (Map.Entry<String, Long> file : output.getValue().entrySet()) {
        out.writeUTF(file.getKey());
        out.writeLong(file.getValue());
      }
    }
    out.writeInt(seat.stopped().size());
    for (String name : seat.stopped()) {
      out.writeUTF(name);
    }
  }

  private static Map<String, Map<String, Long>> readOutputs(DataInputStream in) throws IOException {
    Map<String, Map<String, Long>> outputs = new LinkedHashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      Map<String, Long> lengths = new LinkedHashMap<>();
      outputs.put(in.readUTF(), lengths);
      for (int files = in.readInt(); files > 0; files--) {
        lengths.put(in.readUTF(), in.readLong());
      }
    }
    return outputs;
  }

  private static List<String> readNames(DataInputStream in) throws IOException {
    List<String> names = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      names.add(in.readUTF());
    }
    return names;
  }

  private static void writeBytes(DataOutputStream out, byte[] bytes) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static byte[] readBytes(DataInputStream in) throws IOException {
    int length = in.readInt();
    if (length < 0 || length > in.available()) {
      throw new IOException("a part of the checkpoint runs past its end");
    }
    return in.readNBytes(length);
  }

  private static int checksum(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }
}
