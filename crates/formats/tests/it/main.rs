mod files;
mod shapes;
