/** Checks that a node is set up to record. */
package io.megatrace.doctor;
