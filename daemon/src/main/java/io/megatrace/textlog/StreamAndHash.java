package io.megatrace.textlog;

/**
 * A stream and a groupHash that occur together on one rank.
 *
 * @param hash as written; empty if the lines have none
 * @param cut whether the line may have ended inside the hash, or before it
 */
record StreamAndHash(long stream, String hash, boolean cut) {}
