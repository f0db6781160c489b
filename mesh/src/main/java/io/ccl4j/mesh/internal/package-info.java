/**
 * Plans and runs the collectives behind the public calls of a mesh, and keeps a rank that fails from leaving the others
 * waiting. This package is not exported.
 */
package io.ccl4j.mesh.internal;
