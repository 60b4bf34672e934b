package io.megatrace.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.megatrace.view.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A log directory on a file system that takes requests and never answers. */
class HungLogsIT extends JobFixture {
  /** Not even SIGKILL ends the wait for a request that a FUSE server has read. */
  private static final String SERVER =
      """
      import ctypes, os, struct, subprocess, sys
      device = os.open("/dev/fuse", os.O_RDWR)
      options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % device
      assert ctypes.CDLL(None).mount(b"hung", b"logs", b"fuse", 0, options) == 0
      unique = struct.unpack_from("Q", os.read(device, 1 << 20), 8)[0]
      os.write(device, struct.pack("IiQ6I", 40, 0, unique, 7, 22, 0, 0, 0, 4096))
      job = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
      os.read(device, 1 << 20)
      open("asked", "w").close()
      job.communicate()
      sys.exit(job.returncode)
      """;

  @Test
  void theJobRunsEndsAndClosesItsOutput() throws Exception {
    String python = Programs.require("python3").toString();
    assumeTrue(
        Files.isWritable(Path.of("/dev/fuse"))
            && job.untraced("unshare", "-m", "true").status() == 0,
        "it needs to mount a file system");
    Files.createDirectory(job.logs());

    job.untraced(
            "unshare",
            "-m",
            python,
            "-c",
            SERVER,
            "env",
            "LD_PRELOAD=" + TracedJob.LIBRARY,
            SIM_JOB,
            "-n",
            "1",
            "allreduce 8; await asked; allreduce 9")
        .succeed();

    job.drain();
    assertThat(logged(0, "Data")).containsExactly("8", "9");
  }
}
