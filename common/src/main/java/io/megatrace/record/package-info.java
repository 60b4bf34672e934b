/** Decodes the records that the library writes into a queue. */
package io.megatrace.record;
