package io.megatrace.textlog;

import io.megatrace.event.Event;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a line's prefixes and its file's name say of the process. Unknown text is empty. */
record LineOrigin(String round, String address, String host, String pci, int pid) {
  private static final Pattern POD_FILE = Pattern.compile("_[0-9_-]{8,}_(\\d{1,7})\\.log");
  private static final Pattern ADDRESS = Pattern.compile("\\d{1,3}(\\.\\d{1,3}){3}");
  private static final int LONGEST_PREFIX = 255;

  static LineOrigin of(List<String> prefixes, String pci, String fileName) {
    Matcher name = POD_FILE.matcher(fileName);
    int pid = name.find() ? Integer.parseInt(name.group(1)) : Event.UNKNOWN;
    List<String> known = prefixes.stream().map(LineOrigin::known).toList();
    if (known.size() == 4) {
      return new LineOrigin(known.get(1), known.get(2), known.get(3), known(pci), pid);
    }
    // With another number of prefixes, only an address and the name after it can be recognised.
    for (int i = 0; i < known.size(); i++) {
      if (ADDRESS.matcher(known.get(i)).matches()) {
        String host = i + 1 < known.size() ? known.get(i + 1) : "";
        return new LineOrigin("", known.get(i), host, known(pci), pid);
      }
    }
    return new LineOrigin("", "", "", known(pci), pid);
  }

  private static String known(String text) {
    return text.equals("unknown") || text.length() > LONGEST_PREFIX ? "" : text;
  }
}
