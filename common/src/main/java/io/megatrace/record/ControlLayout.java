package io.megatrace.record;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** A queue's mapped {@code control} file, as {@code intercept/src/queue/control.h} lays it out. */
public final class ControlLayout {
  /** The newest queue format that this release reads. */
  public static final int VERSION = 3;

  /** The file's length. */
  public static final int SIZE = 163_840;

  /** The most lanes in a queue. */
  public static final int LANES = 16;

  /** The most ranks in a process. */
  public static final int SEATS = 64;

  /** The bytes that name the format and its version, which every later version keeps. */
  public static final int PREAMBLE = 12;

  private static final ByteBuffer MAGIC = StandardCharsets.US_ASCII.encode("MEGATRCQ");
  private static final int IDENTITY = 60;
  private static final int OWNER_DIED = 1 << 30;
  private static final int SEAT_TABLE = 128;
  private static final int SEAT_SIZE = 24;
  private static final int LANE_TABLE = 1664;
  private static final int LANE_SIZE = 128;
  private static final int TROUBLE_LENGTH = 3712;
  private static final int TROUBLE = TROUBLE_LENGTH + Integer.BYTES;
  private static final int TEXT = 4096;
  private static final int GPUS = 30_208;
  private static final int GPU_SIZE = 40;
  private static final int UUID_SIZE = 16;
  private static final int SHELVES = 32_768;
  private static final int KEPT_SIZE = 128;
  private static final int KEPT_RECORD = 24;
  private static final VarHandle LONG =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INT =
      MethodHandles.byteBufferViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  /**
   * One of the process's ranks, by its largest communicator.
   *
   * @param size 0 if it has no communicator yet, negative if NCCL did not tell
   * @param device its CUDA ordinal, or -1
   * @param gpuPci the CUDA driver's answer, in lower case, or empty; so is {@code gpuUuid}
   */
  public record Seat(long world, int size, int rank, int device, String gpuPci, String gpuUuid) {}

  /** The facts that change as communicators come. There is always one seat at least. */
  public record Identity(
      int generation,
      int mask,
      int ncclVersion,
      int profilerInterface,
      int traits,
      int withheld,
      List<Seat> seats) {}

  /** A record that found the ring full; the ordinal counts its lane's drops of its class from 1. */
  public record Kept(long ordinal, long unixNanos, int thread, byte[] record) {}

  private final ByteBuffer memory;

  /** Reads from a direct buffer of {@link #SIZE} bytes. */
  public ControlLayout(ByteBuffer memory) {
    this.memory = memory;
  }

  /** The format version in a file's {@link #PREAMBLE}, or 0 if it is no control file. */
  public static int versionOf(ByteBuffer preamble) {
    boolean ours = preamble.slice(0, 8).equals(MAGIC);
    return ours ? preamble.order(ByteOrder.LITTLE_ENDIAN).getInt(8) : 0;
  }

  public int segmentSize() {
    return intAt(12);
  }

  public long process() {
    return longAt(16);
  }

  public long ringSegments() {
    return longAt(24);
  }

  public long startedAt() {
    return longAt(32);
  }

  /** When the process's own thread last ran. */
  public long aliveAt() {
    return longAt(40);
  }

  /** Whether the kernel has marked that thread's end, which comes only with the process's. */
  public boolean died() {
    return (intAt(88) & OWNER_DIED) != 0;
  }

  /** Whether that thread has begun, and its end has not been marked. */
  public boolean lives() {
    return intAt(88) != 0 && !died();
  }

  /** When its exit handler ran, or 0. */
  public long exitedAt() {
    return longAt(48);
  }

  public int exitStatus() {
    return intAt(56);
  }

  /** A number that changes with {@link #identity}. */
  public int generation() {
    return intAt(IDENTITY);
  }

  /** A consistent copy, or empty during a change unless {@code anyway}. */
  public Optional<Identity> identity(boolean anyway) {
    int generation = generation();
    int mask = intAt(64);
    int count = Math.min(Math.max(intAt(68), 1), SEATS);
    List<Seat> seats = new ArrayList<>();
    for (int at = SEAT_TABLE; seats.size() < count; at += SEAT_SIZE) {
      ByteBuffer gpu = gpu(seats.size());
      seats.add(
          new Seat(
              longAt(at), intAt(at + 8), intAt(at + 12), intAt(at + 16) - 1, pci(gpu), uuid(gpu)));
    }
    Identity copy =
        new Identity(generation, mask, intAt(72), intAt(76), intAt(80), intAt(84), seats);
    boolean steady = generation % 2 == 0 && generation == generation();
    return steady || anyway ? Optional.of(copy) : Optional.empty();
  }

  /** What the lane's writer has put in the ring. */
  public Tally written(int lane) {
    return new Tally(longAt(laneAt(lane)), longAt(laneAt(lane) + 8));
  }

  /** What it had no room for. */
  public Tally dropped(int lane) {
    return new Tally(longAt(laneAt(lane) + 16), longAt(laneAt(lane) + 24));
  }

  /** The ticks of the lane's newest drop. */
  public long droppedAt(int lane) {
    return longAt(laneAt(lane) + 48);
  }

  /** The cycle that the lane's writer is in. */
  public int current(int lane) {
    return intAt(laneAt(lane) + 36);
  }

  /** The lane's segments before this cycle were deleted under its writer. */
  public int first(int lane) {
    return intAt(laneAt(lane) + 40);
  }

  /** The daemon has deleted the lane's segments before this cycle. */
  public int released(int lane) {
    return intAt(laneAt(lane) + 44);
  }

  /** The cycle of the lane's oldest segment that nobody has deleted. */
  public int oldest(int lane) {
    return Math.max(released(lane), first(lane));
  }

  /** Gives the writer back the room of the segments before this cycle. */
  public void release(int lane, int cycle) {
    INT.setRelease(memory, laneAt(lane) + 44, cycle);
  }

  /** Why a daemon could not write the process's logs, or empty. */
  public String trouble() {
    byte[] bytes = new byte[Math.max(0, Math.min(intAt(TROUBLE_LENGTH), TEXT - TROUBLE))];
    memory.get(TROUBLE, bytes);
    return new String(bytes, StandardCharsets.UTF_8);
  }

  /** Leaves that for the process to print. Of a long text it keeps the end, which has the cause. */
  public void setTrouble(String text) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    int length = Math.min(bytes.length, TEXT - TROUBLE);
    memory.put(TROUBLE, bytes, bytes.length - length, length);
    INT.setRelease(memory, TROUBLE_LENGTH, length);
  }

  /** The process's settings and facts, by name. */
  public Map<String, String> text() {
    byte[] bytes = new byte[(hasGpus() ? GPUS : SHELVES) - TEXT];
    memory.get(TEXT, bytes);
    Map<String, String> entries = new HashMap<>();
    for (String entry : new String(bytes, StandardCharsets.UTF_8).split("\0")) {
      int equals = entry.indexOf('=');
      if (equals < 0) {
        break;
      }
      entries.put(entry.substring(0, equals), entry.substring(equals + 1));
    }
    return entries;
  }

  /** The lane's dropped records that are still on the shelves, in no order. */
  public List<Kept> kept(int lane) {
    List<Kept> found = new ArrayList<>();
    for (int at = SHELVES; at < SIZE; at += KEPT_SIZE) {
      long stamp = longAt(at);
      long ordinal = stamp / LANES;
      if (ordinal > 0 && stamp % LANES == lane) {
        byte[] record = new byte[KEPT_SIZE - KEPT_RECORD];
        memory.get(at + KEPT_RECORD, record);
        Kept kept = new Kept(ordinal, longAt(at + 8), intAt(at + 16), record);
        VarHandle.loadLoadFence();
        if (longAt(at) == stamp) {
          found.add(kept);
        }
      }
    }
    return found;
  }

  /** Before format 3, the text took their place. */
  private boolean hasGpus() {
    return intAt(8) >= 3;
  }

  private ByteBuffer gpu(int seat) {
    return hasGpus()
        ? memory.slice(GPUS + seat * GPU_SIZE, GPU_SIZE)
        : ByteBuffer.allocate(GPU_SIZE);
  }

  private static String pci(ByteBuffer gpu) {
    ByteBuffer text = gpu.slice(UUID_SIZE, GPU_SIZE - UUID_SIZE);
    return StandardCharsets.US_ASCII.decode(text).toString().trim().toLowerCase(Locale.ROOT);
  }

  private static String uuid(ByteBuffer gpu) {
    UUID uuid = new UUID(gpu.getLong(0), gpu.getLong(8));
    return uuid.equals(new UUID(0, 0)) ? "" : "GPU-" + uuid;
  }

  private static int laneAt(int lane) {
    return LANE_TABLE + lane * LANE_SIZE;
  }

  private long longAt(int offset) {
    return (long) LONG.getAcquire(memory, offset);
  }

  private int intAt(int offset) {
    return (int) INT.getAcquire(memory, offset);
  }
}
