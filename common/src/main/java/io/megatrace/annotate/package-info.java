/** Annotations for Java programs: marking steps and phases in a trace. */
package io.megatrace.annotate;
