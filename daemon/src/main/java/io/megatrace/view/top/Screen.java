package io.megatrace.view.top;

import io.megatrace.store.file.Failures;
import java.io.IOException;
import org.jline.terminal.Attributes;
import org.jline.terminal.Size;
import org.jline.terminal.Terminal;
import org.jline.utils.Display;
import org.jline.utils.InfoCmp.Capability;
import org.jline.utils.NonBlockingReader;
import org.jline.utils.Signals;

/** The live table. Another thread renews the snapshot, so keys answer at once at any job size. */
final class Screen {
  private static final long REFRESH_MILLIS = 1_000;
  private static final long KEY_MILLIS = 100;
  private static final int ESCAPE = 27;
  private static final int TERMINATED = 128 + 15;

  /** Reads the job's present state. */
  interface Source {
    Snapshot read() throws IOException;
  }

  private final Terminal terminal;
  private final Display display;
  private final boolean styled;
  private volatile Snapshot snapshot;
  private volatile String trouble = "";
  private volatile boolean stale = true;
  private volatile boolean resized = true;
  private volatile boolean quit;
  private Attributes original;
  private int width;
  private int height;
  private int first;
  private int page = 1;

  Screen(Terminal terminal, Snapshot snapshot, boolean styled) {
    this.terminal = terminal;
    this.display = new Display(terminal, true);
    this.snapshot = snapshot;
    this.styled = styled;
  }

  /** Runs until the user quits, and leaves the terminal as it was however it ends. */
  void run(Source source) throws IOException {
    Thread reader = new Thread(() -> keepRenewing(source), "top-reader");
    reader.setDaemon(true);
    // A shutdown hook would race with the one by which JLine closes the terminal.
    Signals.register("TERM", this::terminate);
    terminal.handle(Terminal.Signal.INT, signal -> quit = true);
    terminal.handle(Terminal.Signal.QUIT, signal -> quit = true);
    terminal.handle(Terminal.Signal.WINCH, signal -> resized = true);
    try {
      enter();
      reader.start();
      while (!quit) {
        if (stale || resized) {
          draw();
        }
        press(key());
      }
    } finally {
      reader.interrupt();
      leave();
    }
  }

  /** Rests for longer after a slow read, so that watching a large job takes a third of a core. */
  private void keepRenewing(Source source) {
    long tookMillis = 0;
    try {
      while (true) {
        Thread.sleep(Math.max(REFRESH_MILLIS, 2 * tookMillis));
        long began = System.nanoTime();
        renew(source);
        tookMillis = (System.nanoTime() - began) / 1_000_000;
      }
    } catch (InterruptedException quitting) {
      Thread.currentThread().interrupt();
    }
  }

  private void renew(Source source) {
    try {
      snapshot = source.read();
      trouble = "";
    } catch (IOException | RuntimeException e) {
      trouble = Failures.describe(e);
    }
    stale = true;
  }

  private void terminate() {
    leave();
    System.exit(TERMINATED);
  }

  private synchronized void enter() {
    original = terminal.enterRawMode();
    // Suspended, it would leave the shell on the alternate screen without a cursor.
    Attributes raw = terminal.getAttributes();
    raw.setControlChar(Attributes.ControlChar.VSUSP, 0);
    terminal.setAttributes(raw);
    terminal.puts(Capability.enter_ca_mode);
    terminal.puts(Capability.cursor_invisible);
  }

  private synchronized void leave() {
    if (original != null) {
      terminal.puts(Capability.cursor_normal);
      terminal.puts(Capability.exit_ca_mode);
      terminal.flush();
      terminal.setAttributes(original);
      original = null;
    }
  }

  private synchronized void draw() {
    stale = false;
    if (original == null) {
      return;
    }
    if (resized) {
      resized = false;
      Size size = terminal.getSize();
      width = size.getColumns() > 0 ? size.getColumns() : 80;
      height = size.getRows() > 0 ? size.getRows() : 24;
      display.clear();
      display.resize(Size.of(width, height));
    }
    Snapshot shown = snapshot;
    Frame frame = Frame.of(shown, width, height, styled);
    page = frame.capacity(height);
    first = Math.max(0, Math.min(first, shown.rows().size() - page));
    display.update(frame.lines(first, height, trouble), 0);
  }

  /** The next key, with arrow and page keys turned into the letters that do the same. */
  private int key() throws IOException {
    NonBlockingReader keys = terminal.reader();
    int key = keys.read(KEY_MILLIS);
    if (key != ESCAPE) {
      return key;
    }
    key = keys.read(KEY_MILLIS);
    if (key != '[' && key != 'O') {
      return key;
    }
    return switch (keys.read(KEY_MILLIS)) {
      case 'A' -> 'k';
      case 'B' -> 'j';
      case '5' -> 'b';
      case '6' -> ' ';
      case 'H', '1' -> 'g';
      case 'F', '4' -> 'G';
      default -> NonBlockingReader.READ_EXPIRED;
    };
  }

  private void press(int key) {
    switch (key) {
      case 'q', 'Q', NonBlockingReader.EOF -> quit = true;
      case 'k' -> first--;
      case 'j' -> first++;
      case 'b' -> first -= page;
      case ' ' -> first += page;
      case 'g' -> first = 0;
      case 'G' -> first = snapshot.rows().size();
      default -> {
        return;
      }
    }
    stale = true;
  }
}
