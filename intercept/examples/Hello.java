import io.megatrace.annotate.Tracer;

/** Annotations from Java. Put the megatrace-common jar of lib/java on the class path. */
public final class Hello {
  private Hello() {}

  /** Acts out three steps. */
  public static void main(String[] arguments) throws InterruptedException {
    try (Tracer tracer = new Tracer("hello")) {
      for (int n = 0; n < 3; n++) {
        try (Tracer.Record step = tracer.record("step")) {
          step.meta("n", n);
          try (Tracer.Interval load = step.interval("dataloader")) {
            load.meta("shard", "train-0007");
            Thread.sleep(2);
          }
          step.point("batch ready");
          Thread.sleep(5);
        }
      }
    }
    System.out.println("hello: annotations are " + (Tracer.enabled() ? "on" : "off"));
  }
}
