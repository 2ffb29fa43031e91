// Folds and canonical forms.
#include "inlay/Dialect/Ops.h"
namespace inlay {
void MapOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void ReshapeOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return {}; }
void TransposeOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult TransposeOp::fold(FoldAdaptor) { return {}; }
void BroadcastOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult BroadcastOp::fold(FoldAdaptor) { return {}; }
void SliceOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult SliceOp::fold(FoldAdaptor) { return {}; }
void ConcatOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult ConcatOp::fold(FoldAdaptor) { return {}; }
void PadOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
OpFoldResult PadOp::fold(FoldAdaptor) { return {}; }
} // namespace inlay
