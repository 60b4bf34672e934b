/** Opens a path that a user gave, as events or as states. */
package io.megatrace.source;
