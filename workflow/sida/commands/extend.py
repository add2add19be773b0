"""Teach a saved reference new samples and new types."""

import argparse
from pathlib import Path

from sida.commands import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="from sida integrate --model")
    parser.add_argument("input", metavar="NEW", help="the labelled cells to learn")
    parser.add_argument(
        "--batch", action="append", required=True, metavar="COL", help="a column of batches"
    )
    parser.add_argument("--label", required=True, metavar="COL", help="the column of cell types")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="NEW_MODEL")
    parser.add_argument("--labels", metavar="FILE", help="a label table to apply first")
    options.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    options.guard(arguments, [arguments.output], arguments.model, arguments.input)

    from sida.core.messages import counted, listed
    from sida.io.readers import read_cells
    from sida.model.reference import Reference

    reference, columns = Reference.load(arguments.model), [*arguments.batch, arguments.label]
    adata = read_cells(
        arguments.input, slot=arguments.layer, cell_columns=columns, **options.reading(arguments)
    )
    grown = reference.extend(
        adata,
        arguments.batch,
        arguments.label,
        layer=arguments.layer,
        values=arguments.values,
        gene_column=arguments.gene_column,
        label_table=arguments.labels,
        _source=arguments.input,
    )
    grown.save(arguments.output)
    new = listed(grown.types[len(reference.types) :], 20)
    print(f"{arguments.output}: has learned {counted(adata.n_obs, 'cell')}. New types: {new}.")
