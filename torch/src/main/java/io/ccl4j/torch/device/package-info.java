/** The vendors' calls that PyTorch, torch_npu and vLLM make for each operation, and how their ranks share the ids. */
@NullMarked
package io.ccl4j.torch.device;

import org.jspecify.annotations.NullMarked;
