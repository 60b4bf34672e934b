package io.megatrace.evidence;

/**
 * What a rank's control group has done to it.
 *
 * @param memoryFile where its out-of-memory kills are counted; empty if they are not readable
 * @param cpuFile the same for the time that it was throttled
 * @param killsAtStart the count of kills when the rank began
 * @param killedAt when the count of kills was first seen at its present value, in Unix nanoseconds
 * @param throttledShare the share of scheduling periods since the reading before in which the group
 *     ran out of processor time
 */
public record CgroupState(
    String memoryFile,
    String cpuFile,
    long killsAtStart,
    long kills,
    long killedAt,
    long periods,
    long throttledPeriods,
    double throttledShare) {
  /** Only the newest is kept. */
  public static final Topic<CgroupState> TOPIC = new Topic<>("cgroup", CgroupState.class, 1);

  /** How many processes were killed for want of memory since the rank began. */
  public long newKills() {
    return kills - killsAtStart;
  }
}
