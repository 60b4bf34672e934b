package io.megatrace.state;

import io.megatrace.event.SpanDetail;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The network transfers that a rank's proxy has open, at the detail that shows them. */
public final class OpenTransfers {
  private static final int MAX_OPEN = 256;

  // NCCL's states of a ProxyStep whose buffer has been handed to the network.
  private static final int SEND_WAIT = 9;
  private static final int RECV_WAIT = 10;

  /**
   * One direction of a connection.
   *
   * @param peer a rank of the communicator
   */
  public record Link(long comm, int peer, boolean send) {}

  /** A ProxyOp, or a ProxyStep of one. */
  private record Span(Link link, boolean step, boolean posted) {}

  private final Map<Long, Span> open = new LinkedHashMap<>();
  private long lastMoved;
  private boolean steps;

  OpenTransfers() {}

  /** When a transfer last ended, or 0. */
  public long lastMoved() {
    return lastMoved;
  }

  /** Whether single transfers are recorded, not only each operation's as a whole. */
  public boolean steps() {
    return steps;
  }

  /** The links on which it waits for the network; without {@link #steps}, all with work left. */
  public List<Link> waiting() {
    List<Link> links = new ArrayList<>();
    for (Span span : open.values()) {
      if ((span.posted() || !steps) && !links.contains(span.link())) {
        links.add(span.link());
      }
    }
    return links;
  }

  void start(SpanStart span) {
    if (span.detail() instanceof SpanDetail.ProxyOp op && span.comm() != 0) {
      add(span.id(), new Span(new Link(span.comm(), op.peer(), op.send()), false, false));
    } else if (span.detail() instanceof SpanDetail.ProxyStep) {
      steps = true;
      Span parent = open.get(span.parent());
      if (parent != null) {
        add(span.id(), new Span(parent.link(), true, false));
      }
    }
  }

  void state(SpanState state) {
    Span span = steps ? open.get(state.id()) : null;
    if (span != null && span.step()) {
      boolean posted = state.state() == SEND_WAIT || state.state() == RECV_WAIT;
      open.put(state.id(), new Span(span.link(), true, posted));
    }
  }

  void stop(long id, long time) {
    if (!open.isEmpty() && open.remove(id) != null) {
      lastMoved = time;
    }
  }

  void forget() {
    open.clear();
  }

  /** The oldest work is what a stall leaves running, and only the network's spans ever stop. */
  private void add(long id, Span span) {
    if (open.size() == MAX_OPEN) {
      boolean drop = false;
      int place = 0;
      for (var spans = open.values().iterator(); !drop; place++) {
        drop = !spans.next().step() && place >= MAX_OPEN / 2 || !spans.hasNext();
        if (drop) {
          spans.remove();
        }
      }
    }
    open.put(id, span);
  }

  void write(StateOutput out) {
    out.number(lastMoved);
    out.flag(steps);
    out.number(open.size());
    long previous = 0;
    for (Map.Entry<Long, Span> entry : open.entrySet()) {
      Span span = entry.getValue();
      out.number(entry.getKey() - previous);
      previous = entry.getKey();
      out.bits(span.link().comm());
      out.number(span.link().peer());
      out.flag(span.link().send());
      out.flag(span.step());
      out.flag(span.posted());
    }
  }

  void read(StateInput in) throws IOException {
    lastMoved = in.number();
    steps = in.flag();
    long id = 0;
    for (int left = in.size(MAX_OPEN); left > 0; left--) {
      id += in.number();
      open.put(id, new Span(new Link(in.bits(), in.integer(), in.flag()), in.flag(), in.flag()));
    }
  }
}
