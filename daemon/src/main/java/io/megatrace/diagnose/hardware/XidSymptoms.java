package io.megatrace.diagnose.hardware;

import io.megatrace.diagnose.hardware.Symptom.Remedy;
import io.megatrace.diagnose.job.Criteria;
import io.megatrace.evidence.XidErrors.Xid;

/** What the driver's error numbers stand for. */
final class XidSymptoms {

  private XidSymptoms() {}

  static Symptom of(Xid xid, long faultBegan, boolean rankFailed) {
    if (xid.nvswitch()) {
      // Most of them are harmless, and the switch serves every job on the host.
      return new Symptom("NVSwitch " + xid.pci() + " logged SXid " + xid.code(), Remedy.NONE);
    }
    Symptom meaning = meaning(xid.code());
    String text = "GPU " + xid.pci() + " logged Xid " + xid.code() + ", " + meaning.text();
    // Such an error ends the program that made it, and a GPU can serve several.
    if (meaning.remedy() == Remedy.CODE && !rankFailed) {
      return new Symptom(text + ", probably in another program", Remedy.NONE);
    }
    return xid.time() < faultBegan - Criteria.OUTLIVED_XID
        ? Symptom.outlived(text)
        : new Symptom(text, meaning.remedy());
  }

  private static Symptom meaning(int code) {
    return switch (code) {
      case 13 -> new Symptom("an exception in a kernel", Remedy.CODE);
      case 31 -> new Symptom("a kernel's access to a bad address", Remedy.CODE);
      case 43 -> new Symptom("work stopped after a program's error", Remedy.CODE);
      case 45 -> new Symptom("a clean-up after another fault or a kill", Remedy.NONE);
      case 48, 94, 95, 140 -> new Symptom("a memory error that ECC cannot correct", Remedy.DRAIN);
      case 63 -> new Symptom("a bad row of memory that a reset will replace", Remedy.DRAIN);
      case 64 -> new Symptom("a bad row of memory that cannot be replaced", Remedy.DRAIN);
      case 74, 145, 149 -> new Symptom("an NVLink error", Remedy.DRAIN);
      case 79 -> new Symptom("which means that it has fallen off the bus", Remedy.DRAIN);
      case 109 -> new Symptom("a switch between contexts that timed out", Remedy.DRAIN);
      case 119, 120 -> new Symptom("a failure of the GPU's firmware", Remedy.DRAIN);
      case 154 -> new Symptom("the driver's request for a reset or a reboot", Remedy.DRAIN);
      default -> new Symptom("which NVIDIA's Xid catalog explains", Remedy.NONE);
    };
  }
}
