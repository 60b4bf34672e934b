/** What the readings of GPUs and network ports mean for a finding, and for the operator. */
package io.megatrace.diagnose.hardware;
