# Writes R objects as they are after an analysis. Run it in this folder, once with Seurat 5 and once
# with SingleCellExperiment and scuttle: each run writes what its packages can.
# The numbers are made up: gene g of cell c has the count (g * c) %% 7 + (g + c) %% 2.
library(Matrix)

cells <- paste0("cell", 1:40)
counts <- outer(1:30, 1:40) %% 7 + outer(1:30, 1:40, "+") %% 2
dimnames(counts) <- list(paste0("G", 1:30), cells)
counts <- as(counts, "CsparseMatrix")
antibodies <- matrix(rep(1:40, each = 3), 3, dimnames = list(c("CD3", "CD4", "CD8"), cells))
donor <- rep(c("d1", "d2"), each = 20)
type <- factor(rep(c("B", "T"), 20))

if (requireNamespace("Seurat", quietly = TRUE)) {
  library(Seurat)
  analysed <- function(object) {
    object <- ScaleData(FindVariableFeatures(NormalizeData(object), selection.method = "dispersion"))
    object <- RunPCA(object, npcs = 3, approx = FALSE)
    FindClusters(FindNeighbors(object, dims = 1:3, k.param = 5))
  }
  whole <- CreateSeuratObject(counts, meta.data = data.frame(donor, row.names = cells))
  labelled <- function(object) SetIdent(object, value = setNames(type, cells)[colnames(object)])
  cite <- labelled(analysed(whole))
  cite[["ADT"]] <- CreateAssay5Object(as(antibodies, "CsparseMatrix"))
  DefaultAssay(cite) <- "ADT"
  saveRDS(cite, "analysed.rds", compress = "xz")
  parts <- SplitObject(labelled(whole), "donor")
  saveRDS(parts, "list.rds", compress = "xz")
  saveRDS(labelled(analysed(merge(parts$d1, parts$d2))), "split.rds", compress = "xz")
}

if (requireNamespace("SingleCellExperiment", quietly = TRUE)) {
  library(SingleCellExperiment)
  sce <- SingleCellExperiment(list(counts = counts), colData = DataFrame(donor, type))
  altExp(sce, "ADT") <- SingleCellExperiment(list(counts = antibodies))
  sce <- scuttle::logNormCounts(scuttle::addPerCellQC(sce))
  rowData(sce)$ID <- sprintf("ENSG%011d", 1:30)
  reducedDim(sce, "PCA") <- prcomp(t(as.matrix(logcounts(sce))), rank. = 3)$x
  saveRDS(sce, "sce.rds", compress = "xz")
}
