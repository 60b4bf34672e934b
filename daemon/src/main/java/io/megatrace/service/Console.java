package io.megatrace.service;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.Configurator;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.classic.turbo.TurboFilter;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.spi.ContextAwareBase;
import ch.qos.logback.core.spi.FilterReply;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.text.Text;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import org.slf4j.Marker;
import org.slf4j.MarkerFactory;

/**
 * Sets Logback up to write {@code [time] [Rank: X] [LEVEL] [file:line:function] message} to
 * standard error, as the library does. It is done in code because parsing XML would slow every
 * start.
 */
public final class Console extends ContextAwareBase implements Configurator {
  private static final String VARIABLE = "MEGATRACE_LOG_LEVEL";
  private static final List<String> LEVELS = List.of("ERROR", "WARN", "INFO", "DEBUG");

  /** Marks a message as being about one rank, so that it is also shown at that job's own level. */
  static Marker about(JobSettings job, int rank) {
    return MarkerFactory.getDetachedMarker(job.logLevel() + " " + rank);
  }

  @Override
  public ExecutionStatus configure(LoggerContext context) {
    String asked = System.getenv().getOrDefault(VARIABLE, "");
    String name = asked.strip().toUpperCase(Locale.ROOT);
    Level level = LEVELS.contains(name) ? Level.toLevel(name) : Level.ERROR;
    Logger root = context.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME);
    root.addAppender(appender(context));
    // Libraries are a step quieter: their INFO is our DEBUG.
    root.setLevel(
        level == Level.DEBUG ? Level.INFO : level == Level.INFO ? Level.WARN : Level.ERROR);
    context.getLogger("io.megatrace").setLevel(level);
    // It warns each second of an outage, which Megatrace reports once itself.
    context.getLogger("org.apache.kafka").setLevel(level == Level.DEBUG ? Level.INFO : Level.OFF);
    context.addTurboFilter(new JobLevel());
    if (!name.isEmpty() && !LEVELS.contains(name)) {
      context
          .getLogger(Console.class)
          .error("{}={} is not one of {}; using ERROR", VARIABLE, asked, String.join(", ", LEVELS));
    }
    return ExecutionStatus.DO_NOT_INVOKE_NEXT_IF_ANY;
  }

  private static ConsoleAppender<ILoggingEvent> appender(LoggerContext context) {
    LayoutWrappingEncoder<ILoggingEvent> encoder = new LayoutWrappingEncoder<>();
    encoder.setLayout(new Line());
    encoder.start();
    ConsoleAppender<ILoggingEvent> appender = new ConsoleAppender<>();
    appender.setContext(context);
    appender.setTarget("System.err");
    appender.setEncoder(encoder);
    appender.start();
    return appender;
  }

  private static String part(Marker marker, int index) {
    String[] parts = marker.getName().split(" ");
    return parts.length == 2 ? parts[index] : "";
  }

  private static final class JobLevel extends TurboFilter {
    @Override
    public FilterReply decide(
        Marker marker,
        Logger logger,
        Level level,
        String format,
        Object[] arguments,
        Throwable cause) {
      boolean wanted =
          marker != null && level.isGreaterOrEqual(Level.toLevel(part(marker, 0), Level.OFF));
      return wanted ? FilterReply.ACCEPT : FilterReply.NEUTRAL;
    }
  }

  private static final class Line extends LayoutBase<ILoggingEvent> {
    @Override
    public String doLayout(ILoggingEvent event) {
      List<Marker> markers = event.getMarkerList();
      String rank = markers == null ? "" : part(markers.get(0), 1);
      String time =
          DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
              .format(event.getInstant().atZone(ZoneId.systemDefault()));
      String line =
          "[%s] [Rank: %s] [%s] [%s] %s\n"
              .formatted(
                  time,
                  rank.isEmpty() ? Event.UNKNOWN : rank,
                  event.getLevel(),
                  place(event),
                  Text.printable(String.valueOf(event.getFormattedMessage())));
      return event.getThrowableProxy() == null ? line : line + trace(event);
    }

    private static String place(ILoggingEvent event) {
      StackTraceElement[] stack = event.getCallerData();
      return stack.length == 0
          ? "?:0:?"
          : stack[0].getFileName()
              + ":"
              + stack[0].getLineNumber()
              + ":"
              + stack[0].getMethodName();
    }

    private static String trace(ILoggingEvent event) {
      StringBuilder text = new StringBuilder();
      ThrowableProxyUtil.asString(event.getThrowableProxy())
          .lines()
          .forEach(line -> text.append("    ").append(Text.printable(line.strip())).append('\n'));
      return text.toString();
    }
  }
}
