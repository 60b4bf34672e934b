package io.megatrace.state;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SparesTest {
  private final AtomicInteger made = new AtomicInteger();
  private final Spares<Integer> spares = new Spares<>(made::incrementAndGet);

  @Test
  void threadsThatComeAndGoShareOne() throws InterruptedException {
    for (int i = 0; i < 20; i++) {
      Thread thread = new Thread(() -> spares.use(spare -> spare));
      thread.start();
      thread.join();
    }
    assertThat(made).hasValue(1);
  }

  @Test
  void oneInUseIsNotLentAgain() {
    boolean same = spares.use(outer -> spares.use(outer::equals));
    assertThat(same).isFalse();
  }
}
