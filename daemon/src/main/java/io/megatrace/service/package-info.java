/** The daemon's work loop and its checkpoints. */
package io.megatrace.service;
