/** The rank log, one line an operation. */
package io.megatrace.store.ranklog;
