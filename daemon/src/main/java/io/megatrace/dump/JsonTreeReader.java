package io.megatrace.dump;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.CharConversionException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Reads a JSON object. A container is attached before it is filled, so a tear loses little. */
final class JsonTreeReader {
  private static final JsonFactory JSON = new JsonFactory();

  private final JsonParser parser;
  private final DumpLimits limits;
  private String topKey = "";

  private JsonTreeReader(JsonParser parser, DumpLimits limits) {
    this.parser = parser;
    this.limits = limits;
  }

  static DataTree read(byte[] file, DumpLimits limits) throws IOException {
    Dict root = new Dict();
    try (JsonParser parser = JSON.createParser(file)) {
      JsonTreeReader reader = new JsonTreeReader(parser, limits);
      try {
        if (parser.nextToken() == JsonToken.START_OBJECT) {
          reader.readObject(root, 1);
        }
        return new DataTree(root, null);
      } catch (JacksonException | CharConversionException damaged) {
        return new DataTree(root, reader.topKey);
      }
    }
  }

  private void readObject(Dict object, int depth) throws IOException {
    for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
      String key = name;
      topKey = depth == 1 ? key : topKey;
      readValue(parser.nextToken(), value -> object.put(key, value), depth);
    }
  }

  private void readValue(JsonToken token, Consumer<Object> parent, int depth) throws IOException {
    limits.spend(1);
    switch (token) {
      case START_OBJECT -> {
        DumpLimits.checkDepth(depth + 1);
        Dict object = new Dict();
        parent.accept(object);
        readObject(object, depth + 1);
      }
      case START_ARRAY -> {
        DumpLimits.checkDepth(depth + 1);
        List<Object> array = new ArrayList<>();
        parent.accept(array);
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          readValue(parser.currentToken(), array::add, depth + 1);
        }
      }
      case VALUE_STRING -> parent.accept(parser.getText());
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> parent.accept(parser.getNumberValue());
      case VALUE_TRUE, VALUE_FALSE -> parent.accept(parser.getBooleanValue());
      default -> parent.accept(null);
    }
  }
}
