/** Reads what a node tells of its GPUs and network ports: nvidia-smi, the kernel's log, sysfs. */
package io.megatrace.sensor.hardware;
