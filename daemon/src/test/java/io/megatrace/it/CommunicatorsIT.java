package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.megatrace.event.CommBegin;
import io.megatrace.event.CommReady;
import io.megatrace.event.Operation;
import io.megatrace.event.RankInfo;
import io.megatrace.event.SpanStart;
import io.megatrace.event.SpanType;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Communicators' ids, and the numbers of ranks. */
class CommunicatorsIT extends JobFixture {
  private static final String CREATIONS =
      TracedJob.ROOT.resolve("intercept/target/test/creations").toString();

  @ParameterizedTest
  @CsvSource({"PRELOAD, 5", "BOTH, 2", "BOTH, 4", "BOTH, 6"})
  void membersAgreeThroughSplitAndShrink(TracedJob.Door door, String version) throws Exception {
    job.door(door).env("NCCL_SIM_PROFILER_VERSION", version);
    complete(
        4,
        """
        split none color=0-1
        split half color=rank%2 key=size-rank; allreduce 1 comm=half
        split again color=rank%2; allreduce 2 comm=again
        if rank!=3 { shrink a exclude=3; allreduce 3 comm=a }
        if rank!=1 { shrink b exclude=1; allreduce 4 comm=b }
        if rank!=3 { shrink c exclude=3; allreduce 5 comm=c }
        allreduce 6\
        """);
    List<String> first = logged(0, "Data", "groupHash");
    assertThat(logged(0, "groupHash")).hasSize(6).doesNotHaveDuplicates();
    assertThat(logged(2, "Data", "groupHash")).isEqualTo(first);
    assertThat(logged(1, "Data", "groupHash"))
        .contains(first.get(2), first.get(4), first.get(5))
        .doesNotContain(first.get(0));
    assertThat(logged(3, "Data", "groupHash"))
        .contains(first.get(3))
        .startsWith(logged(1, "Data", "groupHash").get(0));
    long half = Long.parseLong(logged(0, "groupHash").get(0));
    assertThat(job.events(0, CommReady.class))
        .filteredOn(ready -> ready.comm() == half)
        .last()
        .extracting(CommReady::size, CommReady::rank)
        .containsExactly(2, 1);
  }

  @Test
  void idsAreNcclsOwnHashes() throws Exception {
    job.env("NCCL_SIM_PROFILER_VERSION", "6");
    complete(
        3,
        """
        init pair members=0,1 how=scalable
        if rank<2 { split part comm=pair color=0; allreduce 1 comm=part }
        grow three comm=pair ranks=3; allreduce 2 comm=three\
        """);
    assertThat(job.events(0, CommReady.class))
        .hasSizeGreaterThan(4)
        .allMatch(ready -> ready.comm() == ready.ncclHash());
    assertThat(logged(2, "groupHash")).containsExactly(logged(0, "groupHash").get(1));
  }

  @ParameterizedTest
  @EnumSource(TracedJob.Door.class)
  void followsNonBlockingAndGroupedCreations(TracedJob.Door door) throws Exception {
    job.door(door);
    complete(
        2,
        """
        init late blocking=0; split child comm=late color=0; allreduce 1 comm=late; allreduce 2 comm=child
        group { init one; init two }; allreduce 3 comm=one; allreduce 4 comm=two\
        """);
    assertThat(logged(0, "Data")).isEqualTo(numbers(1, 4));
    assertThat(logged(0, "groupHash")).doesNotHaveDuplicates().isEqualTo(logged(1, "groupHash"));
  }

  @Test
  void splitsMayShareOneVariable() throws Exception {
    job.traced(CREATIONS, "reused-variable").succeed();
    job.drain();
    List<CommBegin> made = job.events(0, CommBegin.class);
    assertThat(logged(0, "Data", "groupHash"))
        .containsExactly("101 " + made.get(2).comm(), "100 " + made.get(1).comm());
  }

  @Test
  void seatsThatSplitTogetherKeepTheirOwnRanksAndSpans() throws Exception {
    job.traced(CREATIONS, "reversed-seats").succeed();
    job.drain();
    for (int rank = 0; rank < 4; rank++) {
      assertThat(logged(rank, "Data")).containsExactly("" + (100 + rank));
      assertThat(job.events(rank, CommReady.class))
          .last()
          .extracting(CommReady::rank)
          .isEqualTo(3 - rank);
      assertThat(job.events(rank, SpanStart.class))
          .filteredOn(span -> span.type() == SpanType.COLL)
          .extracting(SpanStart::operation)
          .containsExactly(job.events(rank, Operation.class).get(0).id());
    }
  }

  @Test
  void aReusedAddressIsANewCommunicator() throws Exception {
    complete(2, "loop 3 { init again; allreduce 1 comm=again; sync; destroy again }");
    assertThat(logged(0, "opCount")).containsExactly("0", "0", "0");
    assertThat(logged(0, "groupHash")).doesNotHaveDuplicates().isEqualTo(logged(1, "groupHash"));
  }

  @ParameterizedTest
  @EnumSource(TracedJob.Door.class)
  void aProcessWithSeveralRanksHasALogForEach(TracedJob.Door door) throws Exception {
    job.door(door)
        .env("RANK", "0")
        .traced(SIM_JOB, "--no-init", "initall 3; threads 3 { device t; allreduce 8; sync }")
        .succeed();
    job.drain();
    for (int rank = 0; rank < 3; rank++) {
      assertThat(logged(rank, "Data", "opCount")).containsExactly("8 0");
    }
  }

  @Test
  void withNoLauncherTheLargestCommunicatorGivesTheRank() throws Exception {
    List<TracedJob.Started> ranks = new ArrayList<>();
    for (int rank = 0; rank < 3; rank++) {
      ranks.add(
          job.traced(
              SIM_JOB,
              "--rank",
              "" + rank,
              "--size",
              "3",
              "--meet",
              job.directory() + "/meet",
              "--no-init",
              "init own ranks=1 rank=0; init world; allreduce 100+rank comm=own; allreduce 1"));
    }
    for (TracedJob.Started rank : ranks) {
      rank.succeed();
    }
    job.drain();
    assertThat(logged(2, "Data")).containsExactly("102", "1");
    assertThat(job.events(2, RankInfo.class)).noneMatch(RankInfo::fromLauncher);
  }
}
