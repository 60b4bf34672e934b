/** The one model of a job that all rules share: ranks, communicators, sequences and clocks. */
package io.megatrace.diagnose.job;
