package io.megatrace.state.timing;

import io.megatrace.event.CommReady;
import io.megatrace.event.Event;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;

/** When one rank arrived at its operations, folded into a bounded form. */
public final class Timing {
  private static final int MAX_COMMS = 32;

  private final Map<Long, Long> created = new LinkedHashMap<>();

  /** Folds in the rank's next event. */
  public void accept(Event event) {
    if (event instanceof CommReady ready && ready.shared() && created.size() < MAX_COMMS) {
      created.putIfAbsent(ready.comm(), ready.time());
    }
  }

  /** Saves it, so that {@link #read} gives one that folds on exactly as this would. */
  public void write(DataOutput out) throws IOException {
    out.writeByte(created.size());
    for (Map.Entry<Long, Long> entry : created.entrySet()) {
      out.writeLong(entry.getKey());
      out.writeLong(entry.getValue());
    }
  }

  /** Restores what {@link #write} saved. */
  public static Timing read(DataInput in) throws IOException {
    Timing timing = new Timing();
    for (int left = in.readUnsignedByte(); left > 0; left--) {
      timing.created.put(in.readLong(), in.readLong());
    }
    return timing;
  }
}
