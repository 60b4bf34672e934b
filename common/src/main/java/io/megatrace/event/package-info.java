/** What happened on a rank, as immutable events that every source yields. */
package io.megatrace.event;
