project('fit', 'c', default_options: ['c_std=c11'])

executable('fit', 'fit.c', dependencies: dependency('torchc', version: '>= 0.1'))
