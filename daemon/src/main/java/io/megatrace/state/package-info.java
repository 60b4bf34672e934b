/** A bounded summary of each rank's events, and its stored form. */
package io.megatrace.state;
