package io.megatrace.campaign;

import java.util.Locale;

/** The kinds of round. */
enum RoundKind {
  JOB_KILLED(3, Signals::killJob),
  PLUGIN_JOB_KILLED(1, Signals::killJobWithPluginAlone),
  JOB_KILLED_MAKING_QUEUE(1, Signals::killJobWhileItMakesItsQueue),
  JOB_STOPPED(1, Signals::stopJob),
  DAEMON_KILLED(4, Signals::killDaemon),
  DAEMON_STOPPED(1, Signals::stopDaemon),
  AUTOSTARTED_DAEMON_KILLED(1, Signals::killAutostartedDaemon),
  TWO_DAEMONS(1, Signals::twoDaemons),
  QUEUE_DISK_FULL(1, Disks::fullQueueDisk),
  QUEUE_DISK_FULL_AT_START(1, Disks::queueDiskFullAtStart),
  SMALL_SHARED_MEMORY(1, Disks::smallSharedMemory),
  LOG_DISK_FULL(2, Disks::fullLogDisk),
  LOG_DISK_STALLED(1, Disks::stalledLogDisk),
  TEMPORARY_DISK_FULL(1, Disks::fullTemporaryDisk),
  TEMPORARY_DISK_NOEXEC(1, Disks::noexecTemporaryDisk),
  LOGS_DELETED(2, Surroundings::deleteLogs),
  CHECKPOINTS_DELETED(1, Surroundings::deleteCheckpoints),
  QUEUES_DELETED(2, Surroundings::deleteQueues),
  QUEUES_DELETED_DAEMON_STOPPED(1, Surroundings::deleteQueuesOfStoppedDaemon),
  QUEUES_DELETED_DAEMON_DEAD(1, Surroundings::deleteQueuesOfDeadDaemon),
  JOB_LACKS_DESCRIPTORS(1, Surroundings::jobLacksDescriptors),
  DAEMON_LACKS_DESCRIPTORS(1, Surroundings::daemonLacksDescriptors),
  NEW_DAEMON_LACKS_DESCRIPTORS(1, Surroundings::daemonStartsShortOfDescriptors),
  CLOCK_STEPPED(1, Surroundings::stepClock),
  FORK(1, Habits::fork),
  EXEC(1, Habits::exec),
  EXIT_WHILE_THREADS_CALL(1, Habits::exitWhileThreadsCall),
  PROCESS_ABORTED(1, Habits::abortProcess),
  COMMUNICATOR_ABORTED(1, Habits::abortCommunicator),
  SHORT_LIVED_THREADS(1, Habits::shortLivedThreads),
  SHORT_LIVED_COMMUNICATORS(1, Habits::shortLivedCommunicators),
  GPU_STALLED_JOB_KILLED(2, GpuFaults::killStalledJob),
  KERNEL_FAILED(1, GpuFaults::failKernel),
  DRIVER_FAILED(1, GpuFaults::failDriver),
  DRIVER_HUNG(1, GpuFaults::hangDriver),
  DAEMON_KILLED_TAKING_STACKS(1, StackFaults::killDaemon),
  JOB_KILLED_GIVING_STACKS(1, StackFaults::killJob),
  PY_SPY_HUNG(1, StackFaults::hangPySpy),
  PY_SPY_BROKEN(1, StackFaults::breakPySpy),
  QUEUE_TAMPERED_WITH(1, Surroundings::tamperWithQueues),
  QUEUE_DIRECTORY_TAMPERED_WITH(1, Surroundings::tamperWithQueueDirectory);

  /** Takes a stage from its start until all is written. */
  interface Play {
    void on(Stage stage) throws Exception;
  }

  /** How often it comes up, relative to the others. */
  final int weight;

  final Play play;

  RoundKind(int weight, Play play) {
    this.weight = weight;
    this.play = play;
  }

  /** Whether it mounts a disk or gives a file away. */
  boolean needsRoot() {
    return this == SMALL_SHARED_MEMORY || name().contains("DISK") || name().contains("TAMPERED");
  }

  /** Whether its jobs are Python processes, whose stacks py-spy takes. */
  boolean needsPySpy() {
    return name().endsWith("STACKS") || name().startsWith("PY_SPY");
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
