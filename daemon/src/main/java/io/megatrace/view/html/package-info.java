/** The one-page report on a run. */
package io.megatrace.view.html;
