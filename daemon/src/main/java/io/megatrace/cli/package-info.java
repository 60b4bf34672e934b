/** The megatrace command, one class a verb. */
package io.megatrace.cli;
