package io.megatrace.service;

import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankEnd;
import io.megatrace.event.RankInfo;
import io.megatrace.queue.EventQueue;
import io.megatrace.queue.QueueException;
import io.megatrace.queue.QueueSource;
import io.megatrace.record.EventBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** A queue directory in memory, with a hook at each moment that a test may want to strike. */
final class MemoryQueues implements QueueSource {
  final List<Job> jobs = new CopyOnWriteArrayList<>();
  final Map<Path, String> told = new ConcurrentHashMap<>();
  final List<Job> setAside = new CopyOnWriteArrayList<>();
  volatile Runnable atEachCall = () -> {};
  volatile Runnable atClose = () -> {};
  private final DaemonClock clock;

  MemoryQueues(DaemonClock clock) {
    this.clock = clock;
  }

  /** One process with one rank. */
  final class Job {
    final JobSettings settings;
    final RankInfo first;
    final Path path;
    volatile int corruptAt = Integer.MAX_VALUE;
    volatile boolean unreadable;
    volatile double fill;
    volatile double releasable = 1;
    volatile int released;
    private final List<Event> events = new ArrayList<>();

    Job(JobSettings settings, RankInfo first) {
      this.settings = settings;
      this.first = first;
      path = Path.of("queue-" + first.process());
      events.add(first);
    }

    synchronized Job add(List<? extends Event> more) {
      events.addAll(more);
      return this;
    }

    Job exit() {
      return add(List.of(new RankEnd(Workload.START + 1_000_000_000_000L, RankEnd.How.EXITED, 0)));
    }

    Job publish() {
      jobs.add(this);
      return this;
    }

    synchronized Event get(int index) {
      return index < events.size() ? events.get(index) : null;
    }
  }

  Job job(JobSettings settings, RankInfo first) {
    return new Job(settings, first);
  }

  Queues acquire() throws IOException {
    Queues queues = new Queues(() -> Optional.of(this));
    queues.hold();
    return queues;
  }

  @Override
  public List<Path> list() {
    return jobs.stream().map(job -> job.path).toList();
  }

  @Override
  public boolean held() {
    return true;
  }

  @Override
  public EventQueue open(Path queue) throws IOException {
    Job job = find(queue);
    if (job.unreadable) {
      throw new QueueException("its format is newer");
    }
    return new Reader(job);
  }

  @Override
  public void tell(Path queue, String trouble) {
    told.put(queue, trouble);
  }

  @Override
  public Path setAside(Path queue) throws IOException {
    Job job = find(queue);
    setAside.add(job);
    jobs.remove(job);
    return Path.of(queue + ".bad");
  }

  @Override
  public void close() {
    atClose.run();
  }

  private Job find(Path queue) throws IOException {
    return jobs.stream()
        .filter(job -> job.path.equals(queue))
        .findAny()
        .orElseThrow(() -> new NoSuchFileException(queue.toString()));
  }

  private final class Reader implements EventQueue {
    private final Job job;
    private int next;
    private RankInfo repeat;
    private boolean finished;

    Reader(Job job) {
      this.job = job;
      next = job.released;
    }

    @Override
    public long process() {
      return job.first.process();
    }

    @Override
    public JobSettings settings() {
      return job.settings;
    }

    @Override
    public int poll(int limit, Sink sink) throws QueueException {
      atEachCall.run();
      if (repeat != null) {
        sink.accept(0, EventBatch.of(repeat));
        repeat = null;
      }
      int start = next;
      for (Event event = job.get(next);
          event != null && next - start < limit;
          event = job.get(next)) {
        if (next == job.corruptAt) {
          throw new QueueException("a record is corrupt");
        }
        sink.accept(0, EventBatch.of(event));
        finished = event instanceof RankEnd;
        next++;
      }
      return next - start;
    }

    @Override
    public double releasable() {
      return job.releasable;
    }

    @Override
    public boolean finished() {
      return finished;
    }

    @Override
    public long aliveAt() {
      return clock.unixNanos();
    }

    @Override
    public long ranAt() {
      return clock.unixNanos();
    }

    @Override
    public double fill() {
      return job.fill;
    }

    @Override
    public byte[] position() {
      atEachCall.run();
      return ByteBuffer.allocate(4).putInt(next).array();
    }

    @Override
    public void seek(byte[] position) throws QueueException {
      next = ByteBuffer.wrap(position).getInt();
      if (next < job.released) {
        throw new AssertionError("records were released before their checkpoint was saved");
      }
      for (int i = 0; i < next; i++) {
        repeat = job.get(i) instanceof RankInfo info ? info : repeat;
        finished = job.get(i) instanceof RankEnd;
      }
    }

    @Override
    public void release(byte[] position) {
      atEachCall.run();
      job.released = ByteBuffer.wrap(position).getInt();
    }

    @Override
    public void remove() {
      atEachCall.run();
      jobs.remove(job);
    }

    @Override
    public void close() {}
  }
}
