package io.megatrace.evidence;

/**
 * One kind of reading.
 *
 * @param name stands in stored states, so it never changes
 * @param type may have components of the types that {@link WireRecords} lists
 * @param kept of how many quiet spells a rank keeps the last reading
 */
public record Topic<T extends Record>(String name, Class<T> type, int kept) {}
